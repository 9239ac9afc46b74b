package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func hostsSpec(kernel string) string {
	return `{"kind": "Deployment", "name": "hosts", "template": {"kernel": "` + kernel + `"}, "strategy": {"type": "InPlace", "stages": [{"machines": 1, "manual": true}]}}`
}

// serveHosts gives a daemon three hosts, whose rollout has ordered the update of its canary.
func serveHosts(t *testing.T) caller {
	c, _ := serveDaemon(t, Config{})
	c.publish(`{"kind": "Set", "name": "hosts-0", "deployment": "hosts", "template": {"kernel": "1"}}`)
	for _, name := range []string{"a", "b", "c"} {
		c.publish(`{"kind": "Machine", "name": "` + name + `", "deployment": "hosts", "set": "hosts-0", "ready": true}`)
	}
	c.publish(hostsSpec("1"))
	c.publish(hostsSpec("2"))
	return c
}

// begin opens the dialog of an action by keyboard, and requires it to say what will happen.
func (b tab) begin(title, effect string) {
	b.t.Helper()
	b.tabTo(fmt.Sprintf("button[aria-label=%q]", title))
	b.press(kb.Enter)
	b.awaitText("#steer .effects", effect)
}

// finish sends the open dialog with a note, and closes it once the verdict has come.
func (b tab) finish(note, verdict string) {
	b.t.Helper()
	b.press(note + kb.Enter)
	b.awaitText("#steer .verdict", verdict)
	b.press(kb.Enter)
	b.awaitCount("#steer", "== 0")
}

func TestEveryActionIsTakenByKeyboardAndRecordedWithItsNameAndNote(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	b := openTab(t, c.url)
	b.begin("Pause hosts", "No further machine")
	b.press(kb.Enter) // without a name nothing is sent
	b.press("ana" + kb.Tab)
	b.finish("n1", "Accepted")
	b.awaitText("#rollouts .state", "by ana")
	act := func(title, effect, note string) {
		t.Helper()
		b.begin(title, effect)
		b.finish(note, "Accepted")
	}
	act("Resume hosts", "kernel=2", "n2")
	act("Freeze the fleet", "All rollouts", "n3")
	b.awaitText("#notice", "frozen by ana")
	act("Thaw the fleet", "ends the freeze", "n4")

	// The canary does not serve yet, so the engine asks. Enter alone does not answer yes.
	b.begin("Promote stage 1 of hosts", "kernel=2")
	b.finish("", "has only 0 of 1 serving")
	b.begin("Promote stage 1 of hosts", "kernel=2")
	b.press("n5" + kb.Enter)
	b.awaitText("#steer", "Promote anyway")
	b.keep("steering")
	b.press(kb.Tab)
	b.finish("", "Accepted")
	act("Roll back hosts", "back to hosts-0 (kernel=1)", "n6")
	b.awaitText("#rollouts .state", "rolling back")

	b.search("c" + kb.Enter)
	act("Hold c", "will not delete", "n7")
	act("Release c", "ends its hold", "n8")
	act("Exclude c", "gets no command", "n9")
	act("Include c", "ends its exclusion", "n10")

	for i, action := range []string{
		"Pause hosts", "Resume hosts", "Freeze the fleet", "Thaw", "Promote stage 1 of hosts", "Roll back hosts", "Hold c", "Release c", "Exclude c", "Include c",
	} {
		b.awaitText("#log .action", fmt.Sprintf(`%s: "n%d" (by ana)`, action, i+1))
	}
	b.click("#log .action button")
	b.awaitText("#why h1", "Pause hosts")
}

func TestAnActionIsForWhatThePersonSaw(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	b := openTab(t, c.url)
	b.begin("Promote stage 1 of hosts", "kernel=2")
	c.publish(hostsSpec("3"))
	b.awaitText("#rollouts", "kernel=3")
	b.awaitText("#steer .effects", "kernel=2")
	b.press("ana" + kb.Tab)
	b.finish("", "Refused. That approves hosts-1, and the template of hosts has changed since.")

	b.begin("Roll back hosts", "kernel=1")
	c.publish(hostsSpec("4"))
	b.awaitText("#steer .verdict", "has changed since you opened this")
	b.awaitCount("#steer .solid:disabled", "== 1")
	b.press(kb.Escape)

	b.begin("Pause hosts", "No further machine")
	c.publish(`{"kind": "Pause", "deployment": "hosts"}`)
	b.finish("", "Nothing changed")
	c.publish(hostsSpec("5"))
	b.awaitText("#rollouts", "kernel=5")
	b.awaitCount(`[aria-label^="Promote"]`, "== 0") // that template has no set to approve yet
	b.begin("Resume hosts", "go on to kernel=5")
	b.press(kb.Escape)

	// A selection outlasts a redraw that changes the sentence around it.
	b.do(chromedp.Navigate(c.url + "#deployment=hosts"))
	b.awaitText("#why h1", "paused")
	b.eval(`getSelection().selectAllChildren(document.querySelector("#why h1"))`)
	selected, clock := b.eval("getSelection()"), b.eval(`document.querySelector("#why .kicker").textContent`)
	b.await(fmt.Sprintf(`document.querySelector("#why .kicker").textContent != %q`, clock))
	if after := b.eval("getSelection()"); !strings.Contains(selected, "paused") || !strings.Contains(after, "paused") {
		t.Errorf("the selection %q became %q", selected, after)
	}
}

func TestARollbackUnderWayCanBePausedAndIsNotShownAsOver(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	report := func(set string, ready bool) {
		c.publish(fmt.Sprintf(`{"kind": "Machine", "name": "a", "deployment": "hosts", "set": %q, "ready": %t}`, set, ready))
	}
	report("hosts-1", true)
	c.publish(`{"kind": "Rollback", "deployment": "hosts"}`)
	b := openTab(t, c.url)
	b.awaitText(".facts", "1 rolling back")
	b.awaitText("#rollouts .progress", "1 not serving")
	b.begin("Pause hosts", "for the rollback")
	b.press("ana" + kb.Tab)
	b.finish("", "Accepted")
	b.awaitText("#rollouts .state", "paused by ana")
	b.begin("Resume hosts", "ends the pause")
	b.finish("", "Accepted")

	report("hosts-0", true)
	b.awaitText(".facts", "1 rolled back")
	b.awaitCount(`[aria-label="Pause hosts"]`, "== 0")
	b.begin("Roll out again on hosts", "the template that was abandoned")
}

func TestAFailedUpdateCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	var canary struct{ Command string }
	must(t, json.Unmarshal([]byte(c.expect(fleetPath+"member?name=a", "", http.StatusOK)), &canary))
	for _, outcome := range []string{"Started", "Failed"} {
		c.publish(fmt.Sprintf(`{"kind": "Result", "command": %q, "outcome": %q}`, canary.Command, outcome))
	}
	b := openTab(t, c.url+"#machine=a")
	b.begin("Try again on a", "has its update tried again")
	b.press("ana" + kb.Tab)
	b.finish("", "Accepted")
	b.awaitCount(`[aria-label="Try again on a"]`, "== 0")
}

func TestAResumeOfAPausedRollbackIsOnlyForThePause(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	c.publish(`{"kind": "Pause", "deployment": "hosts"}`)
	c.publish(`{"kind": "Rollback", "deployment": "hosts"}`)
	b := openTab(t, c.url)
	b.begin("Resume hosts", "ends the pause, and lets hosts go on to hosts-0 (kernel=1)")

	// Once someone else has ended the pause, a resume would bring the abandoned template back.
	c.publish(`{"kind": "Resume", "deployment": "hosts"}`)
	b.awaitText("#steer .verdict", "has changed since you opened this")
	b.awaitCount("#steer .solid:disabled", "== 1")
}

func TestAnApprovalIsNotSentOnceTheStagesHaveChanged(t *testing.T) {
	t.Parallel()
	c := serveHosts(t)
	c.publish(strings.Replace(hostsSpec("2"), `}]`, `}, {"machines": 2, "manual": true}]`, 1))
	b := openTab(t, c.url)
	b.begin("Promote stage 1 of hosts", "go on to stage 2")
	b.tabTo("#steer .solid")
	c.publish(hostsSpec("2")) // now all the remaining machines would follow
	b.awaitText("#steer .verdict", "has changed since you opened this")
	b.awaitCount("#steer .solid:disabled", "== 1")

	// A button that is disabled drops the focus, and yet the keys are still the dialog's.
	b.await("document.activeElement == document.body")
	b.press(kb.Escape)
	b.awaitCount("#steer", "== 0")
}

func TestAStalePageSendsOnlyWhatStops(t *testing.T) {
	t.Parallel()
	b := openTab(t, serveHosts(t).url+"#deployment=hosts")
	b.eval(`(real => window.fetch = (url, options) => url.includes(window.broken) ? Promise.reject() : real(url, options))(fetch)`)
	for _, question := range []string{"/overview", "/timeline"} {
		b.begin("Roll back hosts", "kernel=1")
		b.eval(fmt.Sprintf("window.broken = %q", question))
		b.awaitText("#steer .verdict", "not live")
		b.awaitCount("#steer .solid:disabled", "== 1")
		b.press(kb.Escape)
		b.awaitCount(`[aria-label="Roll back hosts"]:disabled`, "== 1")
		b.begin("Pause hosts", "No further machine")
		b.awaitCount("#steer .solid:enabled", "== 1")
		b.press(kb.Escape)
		b.eval(`window.broken = "nothing"`)
		b.awaitCount(`[aria-label="Roll back hosts"]:enabled`, "== 1")
	}
}

func TestAnApprovalOfAnotherTemplateIsRejectedEvenInTheSameBatch(t *testing.T) {
	c := serveHosts(t)
	promote := func(set string) string {
		return `{"kind": "Promote", "deployment": "hosts", "stage": 1, "confirm": true, "set": "` + set + `"}`
	}
	c.expect(fleetPath+"events", "["+hostsSpec("3")+","+promote("hosts-1")+"]", http.StatusUnprocessableEntity, "has changed since")
	c.expect(fleetPath+"events", promote("hosts-1"), http.StatusUnprocessableEntity, "has changed since")
	c.expect(fleetPath+"overview", "", http.StatusOK, `"stage":1`)
	c.publish(promote("hosts-2"))
}

func TestOnlyTheWritingTokenOnThisSiteSteers(t *testing.T) {
	c, _ := serveDaemon(t, Config{Token: fullToken, ReadToken: readToken})
	const freeze = `{"kind": "Freeze"}`
	c.expect("/v1/fleets", "", http.StatusOK, `"steer":true`)
	c.bearing(readToken).expect("/v1/fleets", "", http.StatusOK, `"steer":false`)
	c.bearing(readToken).expect(fleetPath+"events", freeze, http.StatusForbidden)
	c.with("Sec-Fetch-Site", "cross-site").expect(fleetPath+"events", freeze, http.StatusForbidden)
	if answer := c.expect(fleetPath+"overview", "", http.StatusOK); strings.Contains(answer, "frozen") {
		t.Errorf("the fleet was frozen: %s", answer)
	}
}
