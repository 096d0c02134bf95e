package main

import (
	"strings"
)

// applyGate returns a verdictError if --gate was given and failedNames lists a variant.
func applyGate(isGated bool, failedNames []string) error {
	if isGated && len(failedNames) > 0 {
		return verdictError("the SLO was missed by " + strings.Join(failedNames, ", "))
	}
	return nil
}
