from evalrepro.scoring.tools.lm_eval_tasks import listed_answers

__all__ = ["listed_answers"]
