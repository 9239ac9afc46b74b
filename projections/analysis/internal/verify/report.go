package verify

import "github.com/foldout-dev/foldout/projections"

// A Verification is the result of checking a whole history.
type Verification struct {
	// OK means that there are no Mismatches.
	OK        bool `json:"ok"`
	Records   int  `json:"records"`
	Messages  int  `json:"messages"`
	Decisions int  `json:"decisions"`
	Commands  int  `json:"commands"`
	// Rules is the version of today's rules.
	Rules int `json:"rules"`
	// Mismatches are the findings: the first few of each part.
	Mismatches []Mismatch `json:"mismatches"`
	// Undecided counts the records of today's rules that were not decided again,
	// because the fold had failed or too many had differed.
	Undecided int `json:"undecided,omitempty"`
	// Older is nil if today's rules wrote every record.
	Older *OlderRecords `json:"older,omitempty"`
}

// OlderRecords tells how today's rules compare on the records of older rules.
// Rules are free to improve, so none of this is a finding.
type OlderRecords struct {
	Records int `json:"records"`
	// Decided counts those that were decided again. In a long history they are only the first.
	Decided int `json:"decided"`
	// Differing counts those of them that came out differently, and Differences holds the first few.
	Differing   int        `json:"differing"`
	Differences []Mismatch `json:"differences"`
}

// A Mismatch is a record that is damaged, or that today's rules decide differently.
type Mismatch struct {
	Record uint64 `json:"record"`
	// Part is the check that it failed: "chain", "fold" or "decisions".
	Part    string `json:"part"`
	Problem string `json:"problem"`
	// Recorded and Today are the first decisions that differ. Either may be nil.
	Recorded *projections.Line `json:"recorded,omitempty"`
	Today    *projections.Line `json:"today,omitempty"`
}

const (
	partChain     = "chain"
	partFold      = "fold"
	partDecisions = "decisions"
)

// maxListed bounds the mismatches of each part by itself, so that many
// differing decisions cannot crowd out a broken chain.
const maxListed = 10

func (v *Verification) add(m Mismatch) {
	if v.listed(m.Part) < maxListed {
		v.Mismatches = append(v.Mismatches, m)
	}
}

func (v *Verification) listed(part string) (count int) {
	for _, m := range v.Mismatches {
		if m.Part == part {
			count++
		}
	}
	return count
}

func (o *OlderRecords) add(m Mismatch) {
	if o.Differing++; o.Differing <= maxListed {
		o.Differences = append(o.Differences, m)
	}
}
