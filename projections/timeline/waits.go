package timeline

import (
	"slices"
	"strconv"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// waits are those of one deployment, pool or health check, oldest first.
type waits []Wait

// observe notes the present wait, and returns 1 if it is a new one.
func (w *waits) observe(name string, o state.Outlook, at events.Time) int {
	var next Wait
	if o.Wait != nil {
		next = Wait{From: at, To: never, Code: o.Wait.Code, Decision: o.Decision}
		next.Tone, next.Label = describe(o)
	}
	if w.open() {
		last := &(*w)[len(*w)-1]
		if last.Code == next.Code && last.Label == next.Label {
			return 0
		}
		last.To = at
	}
	switch {
	case o.Wait == nil:
		return 0
	case o.Advice != nil:
		next.Text = "In charge, foldout would " + words.Advice(o.Advice) + "."
	default:
		next.Text = words.Wait(name, o.Wait, at).Summary
	}
	*w = append(*w, next)
	return 1
}

func (w *waits) open() bool { return len(*w) > 0 && (*w)[len(*w)-1].To == never }

func (w *waits) forget(before events.Time) int {
	*w = slices.DeleteFunc(*w, func(wait Wait) bool { return wait.To < before })
	return len(*w)
}

// within returns the waits in a window. Of very many, those that begin in the
// same column as the one before are dropped, unless they outlast it or are stops.
func (w *waits) within(win window) []Wait {
	shown := []Wait{}
	for _, wait := range *w {
		if wait.To >= win.since && wait.From <= win.until {
			wait.From, wait.To = max(wait.From, win.since), min(wait.To, win.until)
			shown = append(shown, wait)
		}
	}
	if len(shown) <= columns {
		return shown
	}
	kept := shown[:1]
	for _, wait := range shown[1:] {
		last := kept[len(kept)-1]
		if win.column(wait.To) > win.column(last.From) || wait.Tone == Stopped && last.Tone != Stopped {
			kept = append(kept, wait)
		}
	}
	return kept
}

func describe(o state.Outlook) (Tone, string) {
	if o.Advice != nil {
		return Advising, "would act"
	}
	known, ok := waitLabels[o.Wait.Code]
	if !ok {
		known.tone, known.label = ByPolicy, string(o.Wait.Code)
	}
	if o.Wait.Stage > 0 {
		return known.tone, "stage " + strconv.Itoa(o.Wait.Stage) + ": " + known.label
	}
	return known.tone, known.label
}

// waitLabels are short enough to fit in a band.
var waitLabels = map[events.Code]struct {
	tone  Tone
	label string
}{
	events.AtFloor:          {ForMachines, "at the floor"},
	events.NewNotServing:    {ForMachines, "new machines not serving"},
	events.AtCeiling:        {ForMachines, "at the ceiling"},
	events.NoRoom:           {ForMachines, "no free slot"},
	events.Settling:         {ForMachines, "settling"},
	events.StageFilling:     {ForMachines, "filling"},
	events.RepairsInFlight:  {ForMachines, "repairs under way"},
	events.PartialView:      {ForMachines, "machines unreported"},
	events.UnknownSet:       {ForMachines, "set unreported"},
	events.InventoryOpen:    {ForMachines, "taking inventory"},
	events.Planning:         {ForMachines, "being planned"},
	events.MembersDown:      {ForMachines, "hosts down"},
	events.EmptyStage:       {Stopped, "selects nothing"},
	events.RollbackAsked:    {Stopped, "halted"},
	events.NeverReplaced:    {Stopped, "cannot be replaced"},
	events.ExcludeInstead:   {Stopped, "repairs exhausted"},
	events.AwaitingCreator:  {ForMachines, "awaiting its controller"},
	events.TooLarge:         {ByPolicy, "spec too large"},
	events.CreateBackoff:    {ByPolicy, "backing off"},
	events.Untakeable:       {ByPolicy, "machines held or busy"},
	events.Unrepairable:     {ByPolicy, "machines held or busy"},
	events.Held:             {ByPolicy, "held"},
	events.ZoneBusy:         {ByPolicy, "one zone at a time"},
	events.Frozen:           {ByPolicy, "frozen"},
	events.Paused:           {ByPolicy, "paused"},
	events.AwaitingOther:    {ByPolicy, "behind another deployment"},
	events.GateUnheard:      {ByPolicy, "gate never reported"},
	events.GateClosed:       {ByPolicy, "gate closed"},
	events.WindowClosed:     {ByPolicy, "outside the window"},
	events.Soaking:          {ByPolicy, "soaking"},
	events.AwaitingPromote:  {ByPolicy, "awaiting promotion"},
	events.RateLimited:      {ByPolicy, "at the rate limit"},
	events.FleetCap:         {ByPolicy, "at the fleet's cap"},
	events.AwaitingDeletion: {ByPolicy, "awaiting deletion"},
	events.Shadowed:         {ByPolicy, "left to its controller"},
	events.TooFewUnhealthy:  {ByPolicy, "too few unhealthy"},
	events.TooManyFailures:  {Stopped, "halted: too many failures"},
	events.DeadlinePassed:   {Stopped, "halted: deadline passed"},
	events.RolledBack:       {Stopped, "rolled back"},
	events.NoTarget:         {Stopped, "no target"},
	events.UnknownTimeZone:  {Stopped, "unknown time zone"},
	events.TooManyUnhealthy: {Stopped, "blocked: too many unhealthy"},
	events.ZoneSilent:       {Stopped, "blocked: zone silent"},
	events.NoOwner:          {Stopped, "no owner to replace it"},
	events.RepairsExhausted: {Stopped, "repairs exhausted"},
}
