name: smoke
runtime: yaml
config:
  word: {type: string, secret: true}
outputs:
  word: ${word}
