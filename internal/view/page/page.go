// Package page renders a pool, a simulation or a report as one HTML file that needs nothing else. A pool's page is
// drawn by its script, from the typed data of this package.
package page

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"

	"condor-balancer/internal/view/advice"
)

//go:embed assets/*.* assets/libraries/*.js assets/libraries/*.css
var assets embed.FS

var (
	style  = joined("libraries/uPlot.min.css", "page.css")
	script = joined(
		"libraries/uPlot.iife.min.js", "libraries/preact.umd.js", "libraries/hooks.umd.js", "libraries/htm.umd.js",
		"words.js", "data.js", "visits.js", "parts.js", "tables.js", "charts.js", "map.js", "search.js",
		"groups.js", "overview.js", "drains.js", "next.js", "advice.js", "subjects.js", "demo.js", "app.js",
	)

	templates = template.Must(template.New("page").Funcs(template.FuncMap{
		"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // embedded
		"script": func() template.JS { return template.JS(script) },  //nolint:gosec // embedded
		"policy": securityPolicy,
	}).ParseFS(assets, "assets/page.html"))
)

func joined(files ...string) string {
	var text strings.Builder
	for _, file := range files {
		content, err := assets.ReadFile("assets/" + file)
		if err != nil {
			panic(err)
		}
		text.Write(content)
		text.WriteByte('\n')
	}
	return text.String()
}

// securityPolicy lets only our own script run, and lets it reach only its own server.
func securityPolicy() string {
	sum := sha256.Sum256([]byte(script))
	hash := base64.StdEncoding.EncodeToString(sum[:])
	return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " +
		"script-src 'sha256-" + hash + "'"
}

// document is the data in a page. A live page asks its daemon for the rest.
type document struct {
	Heartbeat *Heartbeat `json:"heartbeat,omitempty"`
	Pool      *Pool      `json:"pool,omitempty"`
	Saved     *saved     `json:"saved,omitempty"`
	// Comparison is all that a simulation's page has.
	Comparison []chart `json:"comparison,omitempty"`
	// Report is all that a report's page has.
	Report *reportCharts `json:"report,omitempty"`
}

// Live writes the page that a daemon serves.
func Live(w io.Writer, heartbeat *Heartbeat, s Source) error {
	return templates.ExecuteTemplate(w, "pool", document{Heartbeat: heartbeat, Pool: NewPool(s)})
}

// Saved writes the page of a plan, with all that its views need.
func Saved(w io.Writer, s Source) error {
	return templates.ExecuteTemplate(w, "pool", document{
		Heartbeat: NewHeartbeat(s.Status, s.Gate), Pool: NewPool(s), Saved: newSaved(s),
	})
}

// Simulation writes the page of a comparison.
func Simulation(w io.Writer, r *advice.Simulation) error {
	return templates.ExecuteTemplate(w, "simulation", struct {
		*advice.Simulation
		Data document
	}{r, document{Comparison: comparisonCharts(r.Policies)}})
}

// Gains writes the page of a report.
func Gains(w io.Writer, r *advice.Gains) error {
	return templates.ExecuteTemplate(w, "gains", struct {
		*advice.Gains
		Data document
	}{r, document{Report: &reportCharts{causeCharts(r), groupCharts(r)}}})
}
