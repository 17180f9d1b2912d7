package page

// Story is where the demo stands, and what it tells its reader there.
type Story struct {
	// Setting says that the pool is simulated, and states the rule.
	Setting  string `json:"setting"`
	Chapter  int    `json:"chapter"` // from 1
	Chapters int    `json:"chapters"`
	Title    string `json:"title"`
	Text     string `json:"text"`
	Minute   int    `json:"minute"`
	Playing  bool   `json:"playing"`
}
