package events

import (
	"bytes"
	"encoding/json"

	"github.com/vmihailenco/msgpack/v5"
)

// A FailureStop halts a rollout that is going badly.
type FailureStop struct {
	MaxFailures      int      `json:"maxFailures,omitempty"`
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
	// Rollback returns to the last good template after the halt.
	Rollback bool `json:"rollback,omitempty"`
	// MaxFailureShare takes the place of MaxFailures, and is written as that field:
	// "5%". It rounds down, to at least 1.
	MaxFailureShare Amount `json:"-"`
}

// Limit returns how many failures halt a rollout of so many machines, or 0 if no number does. F may be nil.
func (f *FailureStop) Limit(machines int) int {
	switch {
	case f == nil:
		return 0
	case f.MaxFailureShare != "":
		return max(f.MaxFailureShare.RoundDown(machines, 0), 1)
	}
	return f.MaxFailures
}

func (f *FailureStop) check(c *checker) {
	if f == nil {
		return
	}
	const field = "strategy.failureStop.maxFailures"
	c.between(field, f.MaxFailures, 0, MaxReplicas)
	c.share(field, f.MaxFailureShare)
	c.that(f.MaxFailureShare.RoundDown(100, 1) > 0, field, "must be above 0%")
	c.that(f.MaxFailureShare == "" || f.MaxFailures == 0, field, "is given both as a count and as a share")
	c.duration("strategy.failureStop.progressDeadline", f.ProgressDeadline)
	c.that(f.Limit(1) > 0 || f.ProgressDeadline > 0, "strategy.failureStop", "needs maxFailures or progressDeadline")
}

// storedFailureStop is a FailureStop as it is sent and stored. A count is written as a number.
type storedFailureStop[T int | Amount] struct {
	MaxFailures      T        `json:"maxFailures,omitempty"`
	ProgressDeadline Duration `json:"progressDeadline,omitempty"`
	Rollback         bool     `json:"rollback,omitempty"`
}

func (f *FailureStop) set(stored storedFailureStop[Amount]) {
	*f = FailureStop{ProgressDeadline: stored.ProgressDeadline, Rollback: stored.Rollback}
	if n, err := stored.MaxFailures.number(); err == nil && !stored.MaxFailures.IsPercent() {
		f.MaxFailures = n
	} else {
		f.MaxFailureShare = stored.MaxFailures // Validate refuses what is no share either
	}
}

// MarshalJSON implements json.Marshaler.
func (f FailureStop) MarshalJSON() ([]byte, error) {
	if f.MaxFailureShare != "" {
		return json.Marshal(storedFailureStop[Amount]{f.MaxFailureShare, f.ProgressDeadline, f.Rollback})
	}
	return json.Marshal(storedFailureStop[int]{f.MaxFailures, f.ProgressDeadline, f.Rollback})
}

// EncodeMsgpack implements msgpack.CustomEncoder.
func (f FailureStop) EncodeMsgpack(e *msgpack.Encoder) error {
	if f.MaxFailureShare != "" {
		return e.Encode(storedFailureStop[Amount]{f.MaxFailureShare, f.ProgressDeadline, f.Rollback})
	}
	return e.Encode(storedFailureStop[int]{f.MaxFailures, f.ProgressDeadline, f.Rollback})
}

// UnmarshalJSON refuses fields that it does not know, as for any event.
func (f *FailureStop) UnmarshalJSON(data []byte) error {
	var stored storedFailureStop[Amount]
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	err := d.Decode(&stored)
	f.set(stored)
	return err
}

// DecodeMsgpack implements msgpack.CustomDecoder.
func (f *FailureStop) DecodeMsgpack(d *msgpack.Decoder) error {
	var stored storedFailureStop[Amount]
	err := d.Decode(&stored)
	f.set(stored)
	return err
}
