name: network
runtime: yaml
config:
  zone: {type: string}
resources:
  vpc:
    type: testbed:index:Box
    properties: {content: {cidr: 10.0.0.0/16}}
    options: {version: 1.0.0}
outputs:
  zone: ${zone}
