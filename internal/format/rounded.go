package format

import "math"

// Rounded formats a measurement for a sentence: two significant digits below 10, otherwise a whole number.
func Rounded[N int | int64 | float64](n N) string {
	if n < 10 {
		return Number(RoundSignificant(float64(n), 2))
	}
	return Number(math.Round(float64(n)))
}
