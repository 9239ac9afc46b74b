package web

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func exportTo(t *testing.T, r *rig, f projections.Filter) (url string) {
	var page bytes.Buffer
	must(t, Export(t.Context(), &page, r.source(), f))
	path := filepath.Join(t.TempDir(), "timeline.html")
	must(t, os.WriteFile(path, page.Bytes(), 0o600))
	return "file:///" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}

func TestThePageWorksAlikeServedAndExported(t *testing.T) {
	r := newRig(t)
	r.rollOut(10)
	for name, url := range map[string]string{"served": serveHistory(t, r).url, "exported": exportTo(t, r, projections.Filter{})} {
		t.Run(name, func(t *testing.T) {
			b := openTab(t, url+"#deployment=workers") // a link that names no screen
			b.awaitCount("#lanes .row", "== 21")
			b.awaitText("#legend", "version=v2")
			b.awaitText("#readout .serving", "10floor 10")

			b.click(".wait.policy")
			b.awaitText("#why h1", "must hold up for 20m")
			b.click(`#log [title^="Delete workers-2-11"]`)
			b.awaitText("#why h1", "found it unhealthy")
			b.awaitText("#lanes .chosen", "workers-2-11")
			b.keep(name)

			b.await(`location.hash.includes("decision=" + document.querySelector("#log .chosen").dataset.key)`)
			link := b.eval("location.href")
			b.press(kb.Escape + kb.Home)
			b.await(`document.querySelector("#readout .serving dd").textContent.startsWith("0floor 10")`)
			b.press("jj")
			b.awaitText("#why h1", "Create workers-1-1:")
			b.press(kb.ArrowRight)
			b.awaitText("#moment", "14:31:")

			b.press(kb.End + "+")
			b.await(`location.hash.includes("since=") && document.querySelectorAll(".wait.policy").length == 0`)
			b.press("0")
			b.click("#match")
			b.press("2-11")
			b.click("#found .narrow")
			b.awaitCount("#lanes .row", "== 1")

			b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
			b.awaitText("#why h1", "found it unhealthy")
			background := "getComputedStyle(document.body).backgroundColor"
			before := b.eval(background)
			b.press("t")
			b.await(background + ` != "` + before + `"`)
			b.await(`performance.getEntriesByType("resource").every(e => e.name.startsWith(location.origin + "/v1/"))`)
		})
	}
}

func TestMarkupInNamesStaysText(t *testing.T) {
	const markup = `"'><img src=x onerror=document.title=1><!--<script>&amp;${1}`
	const message = `</script><b id=injected>bold</b>`
	r := newRig(t)
	machine := &events.Machine{Name: "m" + markup, Deployment: "d" + markup, Set: "s" + markup, Ready: true}
	r.send(&events.Deployment{Name: machine.Deployment, Template: events.Template{"v": message}, Control: events.Control{Shadow: true}},
		&events.Set{Name: machine.Set, Deployment: machine.Deployment, Template: events.Template{"v": "1"}}, machine)
	r.run(events.Minute)
	machine.Deleting, machine.Message = true, message
	r.send(machine)
	for name, url := range map[string]string{"served": serveHistory(t, r).url, "exported": exportTo(t, r, projections.Filter{})} {
		t.Run(name, func(t *testing.T) {
			b := openTab(t, url)
			b.awaitText("#rollouts", machine.Deployment)
			b.press("2")
			b.awaitText(".tile", machine.Deployment)
			b.awaitCount("img, #injected", "== 0")
			b.press("3")
			b.awaitText("#lanes .label", machine.Name)
			b.awaitText("#legend", machine.Set)
			b.click(".breach")
			b.awaitText("#why .kicker", "floor breach")
			b.awaitText("#why h1", machine.Name)
			b.awaitText("#why p", message)
			b.awaitCount("img, #injected", "== 0")

			b.await(`location.hash.includes("breach=")`)
			b.do(chromedp.Reload())
			b.awaitText("#why .kicker", "floor breach")

			// On a phone the answer comes into view, and the machine's own story has the breach.
			b.do(chromedp.EmulateViewport(390, 700))
			b.click("#why .close")
			b.click("#lanes .label")
			b.awaitText("#why .chain .broken", "Breach: ")
			b.await(`document.querySelector("#why h1").getBoundingClientRect().bottom < innerHeight`)
		})
	}
}

func TestThePageFollowsADaemonWithAReadOnlyToken(t *testing.T) {
	c, _ := serveDaemon(t, Config{Token: fullToken, ReadToken: readToken})
	b := openTab(t, c.url)
	b.awaitText("#login", "asks for a token")
	b.press("wrong" + kb.Enter)
	b.awaitText("#notice", "refused")
	b.press(readToken + kb.Enter)
	b.awaitText("#rollouts", "no deployment or pool yet")

	c.publish(webSpec)
	b.awaitText("#rollouts", "0 of 2")
	b.awaitCount(".actions", "== 0")
	b.press("3")
	b.awaitCount("#lanes .row", "== 2")
	b.awaitBadge("live")
	c.publish(`[{"kind": "Machine", "name": "web-1-1", "ready": true}, {"kind": "Machine", "name": "web-1-2", "ready": true}]`)
	b.awaitText("#readout .serving", "2floor 2")
	b.awaitText("#why h1", "web is settled")
	b.awaitCount(".actions", "== 0")
	b.click(`[title="This token may only read"]`)
	b.press(fullToken + kb.Enter)
	b.awaitText(".actions", "Pause")
	if link := b.eval("location.href"); strings.Contains(link, readToken) || strings.Contains(link, fullToken) {
		t.Errorf("the link holds the token: %s", link)
	}
}

func TestTenThousandMachinesStayUsable(t *testing.T) {
	findChromium(t)
	r := newRig(t)
	r.rollOut(10_000)
	b := openTab(t, serveHistory(t, r).url+"#view=timeline")
	b.awaitText("#reading", "Reading the history")
	b.awaitCount("#chart .outline", "== 1")
	b.keep("outline")
	b.awaitText("#legend", "20,001 machines")
	b.awaitText("#why h1", "settled")
	b.awaitCount("*", "< 6000")
	b.keep("large")

	// Two clicks lead from the whole fleet to the one machine that failed.
	b.click("#lanes .span.down")
	b.awaitText("#legend", "339 machines")
	b.click("#lanes .span.down")
	b.awaitText("#legend", "6 machines")
	b.click("#lanes .span.down")
	b.awaitText("#why h1", "workers-2-10001")
	b.eval("history.go(-3)")
	b.awaitText("#legend", "20,001 machines")

	b.do(chromedp.DragAndDropXY(400, 260, 600, 260))
	b.await(`location.hash.includes("since=") && location.hash.includes("until=")`)
	b.awaitText("#why", "is waiting")
	b.press("t")
	b.awaitCount("#lanes .row", "<= 60")
	b.keep("large-zoomed")
}

func TestAnExportKeepsToItsFilter(t *testing.T) {
	r := newRig(t)
	r.send(&events.Deployment{Name: "private", Template: events.Template{"version": "v1"}})
	until := r.now.Add(20 * events.Minute)
	r.rollOut(10)
	var page strings.Builder
	must(t, Export(t.Context(), &page, r.source(), projections.Filter{Deployment: "workers", Until: until}))
	for text, want := range map[string]bool{"workers-1-10": true, "workers-2": false, "private": false} {
		if strings.Contains(page.String(), text) != want {
			t.Errorf("that the page holds %q should be %t", text, want)
		}
	}
}
