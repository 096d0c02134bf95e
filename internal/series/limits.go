package series

// The limits that docs/traffic.md states. Sizes are of one file after decompression.
const (
	maxJSONBytes     = 64 << 20
	maxCSVBytes      = 256 << 20
	maxLogBytes      = 64 << 30
	maxCSVRowBytes   = 1 << 20
	maxLogLineBytes  = 16 << 20
	maxColumns       = 1000
	maxSeriesPerFile = 10_000     // of a long-format CSV file
	maxPoints        = 5_000_000  // values in one file, and buckets in one result
	maxTotalPoints   = 10_000_000 // values in all the files of a recording, which take 32 bytes each
	maxLogEvents     = 2_000_000  // of a log export, which is sorted in memory
	maxArrivals      = 20_000_000
	maxSpanDays      = 500 // CloudWatch keeps 455
	maxRate          = 1e7 // requests a second

	// MaxFiles bounds the files that are inspected in a directory of recordings.
	MaxFiles = 200_000
)

// NewFileLimitError returns the error for a directory of more than [MaxFiles] files.
func NewFileLimitError(directory string) error {
	return newInputError(directory, 0, "", "the directory holds more than the limit of %s files; give a narrower one, such as one day's", formatNumber(MaxFiles))
}

// CheckTotalPoints returns an error if count, the number of values in path and the files before it, is above the limit.
func CheckTotalPoints(path string, count int) error {
	if count <= maxTotalPoints {
		return nil
	}
	return newInputError(path, 0, "", "with the files before it, holds more than the limit of %s values; export a shorter time or a longer period", formatNumber(maxTotalPoints))
}

func newPointLimitError(path string) error {
	return newInputError(path, 0, "", "the file holds more than the limit of %s values; export a shorter time or a longer period", formatNumber(maxPoints))
}
