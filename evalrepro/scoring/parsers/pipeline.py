from evalrepro.scoring.tools.lm_eval import REWRITES, SELECTIONS, Pipeline, Step

__all__ = ["REWRITES", "SELECTIONS", "Pipeline", "Step"]
