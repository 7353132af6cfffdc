package urnglob

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// A glob that is refused must really match no URN.
func FuzzRules(f *testing.F) {
	f.Add("urn:*:*::**", "name")
	f.Fuzz(func(t *testing.T, glob, name string) {
		urn := "urn:pulumi:s::p::t:m:T::n" + name
		if !canMatchURN(glob) {
			require.False(t, Fits(glob, urn))
		}
	})
}
