package importer

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/ecssim/ecssim/internal/aws"
	"github.com/ecssim/ecssim/internal/aws/tree"
	"github.com/ecssim/ecssim/internal/inputfile"
	"github.com/ecssim/ecssim/internal/redact"
	"github.com/ecssim/ecssim/internal/series"
)

// property is a value of a resource, with the resource and name that messages cite.
type property struct {
	*tree.Node
	resource *aws.Resource
	name     string
}

// getProperty returns the property at a path of keys. It is absent if r is nil.
func getProperty(r *aws.Resource, keys ...string) property {
	if r == nil {
		return property{}
	}
	return property{r.Get(keys...), r, keys[len(keys)-1]}
}

// getBlockProperty returns the property key of block, which belongs to r.
func getBlockProperty(r *aws.Resource, block *tree.Node, key string) property {
	return property{block.Get(key), r, key}
}

// formatLocation returns FILE:LINE of a value of r. A value without a line, as from Jsonnet or a flag, has only its source.
func (d *diagnostics) formatLocation(r *aws.Resource, value *tree.Node) string {
	file, line := r.Locate(value)
	if line == 0 {
		return d.formatPath(file)
	}
	return fmt.Sprintf("%s:%d", d.formatPath(file), line)
}

// citeProperty returns the comment of a key whose value p gives.
func (d *diagnostics) citeProperty(p property) string {
	return "read: " + d.formatLocation(p.resource, p.Node)
}

// reportError records the first input error. It never quotes the value, which may be a secret.
func (d *diagnostics) reportError(p property, message string) {
	if d.err == nil {
		file, line := p.resource.Locate(p.Node)
		d.err = &inputfile.Error{Path: file, Line: line,
			Message: redact.MaskAccounts(fmt.Sprintf("%s of %s %q: %s", p.name, p.resource.Kind, p.resource.GetName(), message))}
	}
}

// checkResolved reports whether p has a value, and adds a note if it is unknown until deployment.
func (d *diagnostics) checkResolved(p property) bool {
	if p.Node != nil && !p.IsKnown() {
		d.addNote("Not resolved: %s of %s is %s.", p.name, p.resource.Describe(), p.Reason)
	}
	return p.IsKnown()
}

func (d *diagnostics) readNumber(p property) (float64, bool) {
	if !d.checkResolved(p) {
		return 0, false
	}
	v, err := strconv.ParseFloat(strings.TrimSpace(p.Text), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		d.reportError(p, "must be a finite number")
		return 0, false
	}
	return v, true
}

// readInteger reads a 32-bit integer, which may be negative.
func (d *diagnostics) readInteger(p property) (int, bool) {
	v, ok := d.readNumber(p)
	if ok && (v != math.Trunc(v) || math.Abs(v) > math.MaxInt32) {
		d.reportError(p, "must be an integer of at most 2147483647")
		return 0, false
	}
	return int(v), ok
}

// readCount reads a non-negative integer.
func (d *diagnostics) readCount(p property) (int, bool) {
	n, ok := d.readInteger(p)
	if n < 0 {
		d.reportError(p, "must not be negative")
		return 0, false
	}
	return n, ok
}

func (d *diagnostics) readTime(p property) time.Time {
	if !d.checkResolved(p) {
		return time.Time{}
	}
	at, ok := series.ParseTime(p.Text, nil)
	if !ok {
		d.reportError(p, "must be a time such as 2026-03-02T12:00:00Z")
	}
	return at.UTC()
}
