name: sample-go
runtime: go
