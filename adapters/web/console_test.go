package web

import (
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections"
)

func TestTheOverviewAndTheMapWorkAlikeServedAndExported(t *testing.T) {
	r := newRig(t)
	r.busyFleet(3)
	served := serveAsRunning(t, r, 0).url
	b := openTab(t, "about:blank")
	for url, freshness := range map[string]string{served: "live", exportTo(t, r, projections.Filter{}): "exported"} {
		b.do(chromedp.Navigate(url))
		b.awaitBadge(freshness)
		b.awaitText(".need:nth-child(1)", "search is halted")
		b.awaitText(".need:nth-child(2)", "needs a person's word")
		b.awaitText(".need:nth-child(3)", "Request bios, by ana, has had search-m8")
		b.awaitText(`[data-name="gpu"] .state`, "rolling out")
		b.awaitText("#budgets", "Down: search-m8")
		b.awaitText(`[data-name="gpu"] .finish`, "within")
		b.awaitText(`[data-name="web"] .state`, "stage 1 of 1")
		b.awaitText("#budgets", "1 of 2")
		b.awaitText("#loans", "ana has search-m8")
		b.awaitText("#waiters", "ben wants search-m8")
		b.await(fmt.Sprintf(`Boolean(document.querySelector(".actions")) == %t`, url == served))

		// Times follow the reader's zone, in sentences too.
		b.awaitText(".need", "14:35:00 GMT+5:30")
		b.press("u")
		b.awaitText(".need", "09:05:00 UTC")
		b.press("u")

		// From here on there is no pointer.
		b.press("jj" + kb.Enter)
		b.awaitText("#why h1", "web is waiting")
		b.eval("history.back()")
		b.awaitText("#needs", "halted")
		b.press("2")
		b.tabTo("#group-by")
		b.awaitCount("#group-by option", "== 3")
		b.press(kb.ArrowDown)
		b.awaitText(".tile:nth-child(4)", "r4")
		b.awaitCount(".cell.lent", "== 2") // one of them in the legend
		b.tabTo(`[aria-label="r1"] .cell`)
		b.press(kb.ArrowRight + kb.Enter)
		b.awaitText("#why h1", "gpu-m2")
		b.press(kb.Escape + "1")
		b.search("SEARCH-M7" + kb.Enter)
		b.awaitText("#lanes .chosen", "search-m7")
		b.awaitText("#why h1", "search-m7")
		b.search("nothing")
		b.awaitText("#found", "Nothing in the fleet")
		b.press(kb.Escape + "1")
		b.awaitText("#needs", "halted")

		b.do(chromedp.Navigate(url + "#deployment=gpu"))
		b.awaitText("#why h1", "gpu is rolling out")
		b.do(chromedp.Navigate(url + "#deployment=nonesuch"))
		b.awaitText("#notice", "no deployment or pool named")
		b.click("#notice button")
		b.awaitText("#needs", "halted")
	}

	b.do(chromedp.Navigate(served + "#view=overview&at=2026-03-02T09:06:00Z"))
	b.awaitText("#notice", "This is the past")
	b.awaitText(`[data-name="search"] .state`, "rolling out")
	b.awaitCount(".actions", "== 0")
	b.click("#now")
	b.awaitText(`[data-name="search"] .state`, "halted")

	b.do(chromedp.Navigate(serveHistory(t, r).url))
	b.awaitText("#notice", "No engine is running")
	b.awaitBadge("not live")
	b.awaitCount(".actions", "== 0")
}

func TestAMapOfAMomentAfterTheHistorySaysThatItIsOlder(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.busyFleet(3)
	b := openTab(t, serveHistory(t, r).url+"#view=map&at=2026-03-03T09:00:00Z")
	b.awaitText("#notice", "Nothing is known of what has happened since")
}

func TestAnExportFindsMachinesThatShareALane(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.rollOut(400)
	b := openTab(t, exportTo(t, r, projections.Filter{}))
	b.awaitText("#rollouts", "400 of 400")
	b.search("Workers-1-377" + kb.Enter)
	b.awaitText("#why h1", "workers-1-377 was deleted")
	b.awaitText("#legend", "801 machines")
}

func TestALiveHistoryThatIsDaysOldShowsThePresent(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.rollOut(10)
	b := openTab(t, serveAsRunning(t, r, 7*24*events.Hour).url+"#deployment=workers")
	b.awaitBadge("live")
	b.awaitText("#moment", "19:50:00 GMT+5:30\n2026-03-09")
	b.awaitText("#log time", "\n14:30:00") // below its date
	for range 7 {
		before := b.eval("location.hash")
		b.press("+")
		b.await(fmt.Sprintf("location.hash != %q", before))
	}
	b.awaitText("#log", "finished")
	b.awaitText("#moment", "2026-03-02")
	b.press(kb.End)
	b.awaitText("#moment", "2026-03-09")
	b.awaitBadge("live")
}

// TestEveryScreenFitsItsWindow also draws each in both themes if $FOLDOUT_SCREENSHOTS is set.
func TestEveryScreenFitsItsWindow(t *testing.T) {
	b := openTab(t, "about:blank")
	for _, deployments := range []int{3, 300} {
		r := newRig(t)
		r.busyFleet(deployments)
		url := serveAsRunning(t, r, 0).url
		for _, screen := range [][3]string{
			{"overview", "view=overview", ".need"}, {"map", "view=map&by=rack&machine=search-m8", "#why h1"}, {"timeline", "deployment=gpu", "#why h1"},
		} {
			b.do(chromedp.Navigate(url + "#" + screen[1]))
			b.awaitCount("#"+screen[0]+" "+screen[2], "> 0")
			for _, width := range []int64{390, 1440} {
				b.do(chromedp.EmulateViewport(width, 880))
				b.await(fmt.Sprint("document.documentElement.scrollWidth <= ", width))
				if os.Getenv("FOLDOUT_SCREENSHOTS") == "" {
					continue
				}
				for _, theme := range []string{"light", "dark"} {
					b.eval(fmt.Sprintf("document.documentElement.dataset.theme = %q", theme))
					b.keep(fmt.Sprintf("%s-%d-%d-%s", screen[0], deployments, width, theme))
				}
			}
		}
	}
}
