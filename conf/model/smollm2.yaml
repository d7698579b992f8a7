backend: hf
pretrained: HuggingFaceTB/SmolLM2-135M-Instruct
revision: '12fd25f77366fa6b3b4b768ec3050bf629380bac'
dtype: float32
