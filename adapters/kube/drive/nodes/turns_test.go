package nodes

import (
	"testing"

	"github.com/foldout-dev/foldout/events"
)

func TestNoUpdateBeginsOnceFoldoutsOwnNodeHasItsTurn(t *testing.T) {
	d := &Driver{own: map[string]bool{"own": true}, seen: map[string]seenNode{"own": {}, "other": {}}, visits: map[string]*visit{}}
	own, other := &visit{Driver: d, node: "own", cmd: new(events.Command)}, &visit{Driver: d, node: "other", cmd: new(events.Command)}
	leave := d.occupy(own)
	if err := own.tryTurn(nil); err != nil {
		t.Fatal(err)
	}
	if d.occupy(other); other.tryTurn(nil) == nil {
		t.Error("both nodes may be cordoned")
	}
	if leave(); other.tryTurn(nil) != nil {
		t.Error("the other node is still kept waiting")
	}
}
