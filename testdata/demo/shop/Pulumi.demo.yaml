config:
  shop:replicas: 3
