package events

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// An Amount is a number of machines, "3", or a share of some total, "25%".
// The empty Amount is unset and takes its field's default.
type Amount string

// Count returns the Amount for exactly n machines.
func Count(n int) Amount { return Amount(strconv.Itoa(n)) }

// IsPercent reports whether a is a share.
func (a Amount) IsPercent() bool { return strings.HasSuffix(string(a), "%") }

// RoundDown resolves a against total, or returns unset if a is empty.
func (a Amount) RoundDown(total, unset int) int { return a.resolve(total, unset, 0) }

// RoundUp resolves a against total, or returns unset if a is empty.
func (a Amount) RoundUp(total, unset int) int { return a.resolve(total, unset, 99) }

func (a Amount) resolve(total, unset, bias int) int {
	if a == "" {
		return unset
	}
	n, _ := a.number() // Validate refuses what does not parse
	if a.IsPercent() {
		return (n*total + bias) / 100
	}
	return n
}

func (a Amount) number() (int, error) { return strconv.Atoi(strings.TrimSuffix(string(a), "%")) }

// MarshalJSON writes a count as a number and a share as text.
func (a Amount) MarshalJSON() ([]byte, error) {
	if n, err := strconv.Atoi(string(a)); err == nil {
		return json.Marshal(n)
	}
	return json.Marshal(string(a))
}

// UnmarshalJSON accepts a number or text.
func (a *Amount) UnmarshalJSON(data []byte) error {
	*a = Amount(scalarText(data))
	return nil
}

// DecodeMsgpack accepts a number or text.
func (a *Amount) DecodeMsgpack(d *msgpack.Decoder) error {
	if code, err := d.PeekCode(); err == nil && msgpcode.IsString(code) {
		text, err := d.DecodeString()
		*a = Amount(text)
		return err
	}
	n, err := d.DecodeInt()
	*a = Count(n)
	return err
}
