name: shop
runtime: yaml
config:
  replicas: {type: integer, default: 1}
resources:
  network:
    type: pulumi:pulumi:StackReference
    properties: {name: "organization/network/${pulumi.stack}"}
  database:
    type: testbed:index:Box
    properties: {zone: '${network.outputs["zone"]}', content: {engine: postgres}}
    options: {version: 1.0.0}
  web:
    type: testbed:index:Box
    properties:
      content: {replicas: "${replicas}", database: "${database.id}"}
    options: {version: 1.0.0}
  images: {type: "testbed:index:Box", properties: {content: {bucket: shop-images}}, options: {version: 1.0.0}}
outputs:
  url: https://${web.id}.example.com
  password: ${database.password}
