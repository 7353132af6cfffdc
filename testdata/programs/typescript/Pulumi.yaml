name: sample-typescript
runtime: nodejs
