package migrate

import (
	"bytes"
	"errors"
	"slices"

	"github.com/objectid/objectid/cmd/objectidvet/internal/gotype"
)

// A migration holds the state of one run.
type migration struct {
	*program
	graph
	options

	moved bool // some site takes the new type
	notes []note
}

// plan returns the changes to make, having checked the result.
func (m *migration) plan() (changes []change, err error) {
	reported, err := m.findings()
	if err != nil {
		return nil, err
	}
	if err := m.findLibraries(); err != nil {
		return nil, err
	}
	m.findSites()
	if err := m.checkWithAliases(); err != nil {
		return nil, err
	}
	m.decide()
	m.collectObstacles()
	changes, err = m.editUntilClean(reported)
	m.collectObstacles() // again, for the lines that the checks reported
	if err := errors.Join(m.refusal(), err); err != nil || changes == nil {
		return nil, err
	}
	if m.mod.changes != nil && m.mod.vendored() {
		if err := m.mod.checkVendor(); err != nil {
			return nil, err
		}
	}
	swag, err := m.setUpSwag()
	m.notes = append(m.notes, m.mod.notes...)
	return slices.Concat(changes, swag, m.mod.changes), err
}

// editUntilClean returns the changes to the Go files, once the checks report nothing new in their result.
func (m *migration) editUntilClean(reported map[finding]string) (changes []change, err error) {
	units, notes := m.units, m.notes
	for again := true; again; {
		m.units, m.notes = units, slices.Clone(notes)
		if changes = m.edit(); changes == nil {
			return nil, nil
		}
		if err := m.checkResult(); err != nil {
			return nil, err
		}
		if again, err = m.keepReported(reported); err != nil {
			return nil, err
		}
	}
	return changes, nil
}

// decide works out which sites have to keep the driver's type, and where values are converted.
func (m *migration) decide() {
	for w, c := range m.nodes() {
		w.follow(c)
	}
	for _, u := range m.units {
		m.tieInstances(u)
	}
	m.followBoxes()
	for w, c := range m.nodes() {
		w.findWatchers(c)
	}
	m.tieImplementations()
	m.keepWatched()
	m.keepAssertions()
}

// edit returns the changes to the Go files, and notes the lines to check.
func (m *migration) edit() (changes []change) {
	m.keepGenerators()
	m.settle()
	m.listKept()
	for _, f := range m.sources() {
		f.reset()
		if f.editable {
			m.rewrite(f)
		}
	}
	m.convert()
	if m.moved || slices.ContainsFunc(m.sources(), func(f *file) bool { return f.imports(gotype.Root) }) {
		m.setUpDrivers()
	}
	if m.moved {
		m.review()
	}
	if m.moved || m.callsNew {
		m.listTwoGenerators()
	}
	m.listLeftovers()
	for _, f := range m.sources() {
		if len(f.edits)+len(f.added) == 0 {
			continue
		}
		f.editImports()
		if after := f.apply(); !bytes.Equal(after, f.raw) {
			changes = append(changes, change{path: f.path, before: f.raw, after: after})
		}
	}
	return changes
}
