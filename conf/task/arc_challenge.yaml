# ARC-Challenge as lm-eval runs it. For a local copy: task.data.folder=PATH
defaults: [arc_easy, _self_]
data: {config: ARC-Challenge}
