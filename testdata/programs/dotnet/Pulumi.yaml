name: sample-dotnet
runtime: dotnet
