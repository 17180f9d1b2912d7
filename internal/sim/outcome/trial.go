package outcome

// Trial is a pool's history, replayed under a few settings.
type Trial struct {
	Jobs     int       `json:"jobs"`
	Settings []Setting `json:"settings"` // what the site runs today comes first
	// Recommended names one of them, and Config is its lines. Both are empty if nothing is worth turning on.
	Recommended string `json:"recommended"`
	Config      string `json:"config"`
}

// Setting is the mean outcome of one config. Its waits are 95th percentiles, in seconds.
type Setting struct {
	Name           string  `json:"name"`
	Config         string  `json:"config"`
	WideWait       float64 `json:"wideWait"`
	NarrowWait     float64 `json:"narrowWait"`
	WasteCoreHours float64 `json:"wasteCoreHours"`
}
