package classad

// Ads are written by users, so all work on them is bounded, far above what real ads need.
const (
	maxValueBytes     = 4 << 20
	maxAdBytes        = 16 << 20
	maxSkippedBytes   = 256 << 20
	maxAttributes     = 20_000
	maxNesting        = 400
	maxOperatorChain  = 10_000
	maxEvalDepth      = 1000
	maxEvalSteps      = 1_000_000
	maxStepsWhenSpent = 200
	maxPatternBytes   = 64 << 10

	// bytesPerStep prices string work, so that one budget bounds both time and memory.
	bytesPerStep = 16
	// A function may split its arguments into items, which costs more than reading them.
	argumentBytesPerStep = 2
)
