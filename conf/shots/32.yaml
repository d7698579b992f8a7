count: 32
