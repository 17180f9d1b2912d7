// Package page renders a pool, or a simulation, as one HTML file that needs nothing else.
package page

import (
	"crypto/sha256"
	_ "embed" // the page's own files
	"encoding/base64"
	"html/template"
	"io"

	"condor-balancer/internal/view/report"
	"condor-balancer/internal/view/words"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
	//go:embed page.js
	script string

	templates = template.Must(template.New("page").Funcs(template.FuncMap{
		"number": words.Number[float64], "work": words.Work, "moment": words.Moment,
		"style":  func() template.CSS { return template.CSS(style) }, //nolint:gosec // embedded
		"script": func() template.JS { return template.JS(script) },  //nolint:gosec // embedded
		"policy": securityPolicy,
	}).Parse(markup))
)

// securityPolicy lets only our own script run, and lets it reach only its own server.
func securityPolicy() string {
	sum := sha256.Sum256([]byte(script))
	hash := base64.StdEncoding.EncodeToString(sum[:])
	return "default-src 'none'; style-src 'unsafe-inline'; img-src data:; connect-src 'self'; " +
		"script-src 'sha256-" + hash + "'"
}

// Simulation writes the page of a comparison.
func Simulation(w io.Writer, r *report.Simulation) error {
	view := struct {
		*report.Simulation
		Charts []chart
	}{Simulation: r}
	for _, measure := range measures {
		var lines []line
		for _, p := range r.Policies {
			lines = append(lines, measure.line(p.Name, p.Outcomes[0].Timeline))
		}
		view.Charts = append(view.Charts, newChart(measure.title, lines))
	}
	return templates.ExecuteTemplate(w, "simulation", view)
}
