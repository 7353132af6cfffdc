//go:build race

package e2e

// withRaceDetector is true under "go test -race". The binary under test is then built with the detector too.
const withRaceDetector = true
