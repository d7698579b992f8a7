defaults: [smollm2, _self_]
apply_chat_template: true
