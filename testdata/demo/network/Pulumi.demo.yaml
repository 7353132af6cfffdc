config:
  network:zone: eu-1
