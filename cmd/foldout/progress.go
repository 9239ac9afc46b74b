package main

import (
	"fmt"
	"time"
)

// A progress is one line on a terminal that says how much has been read.
type progress struct {
	out     *screen
	drawn   time.Time
	visible bool
}

func (p *progress) draw(read, total int64) {
	if !p.out.terminal || time.Since(p.drawn) < 200*time.Millisecond {
		return
	}
	p.drawn, p.visible = time.Now(), true
	if total > 0 {
		fmt.Fprintf(p.out.w, "\rReading the recording: %d%%", 100*read/total)
	} else {
		fmt.Fprintf(p.out.w, "\rReading the recording: %d MiB", read>>20)
	}
}

func (p *progress) clear() {
	if p.visible {
		p.visible = false
		fmt.Fprint(p.out.w, "\r\x1b[K")
	}
}
