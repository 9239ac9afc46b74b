package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

// A census maps each server's name to the version it answers with, or to "" if it does not.
type census map[string]string

// takeCensus starts over if servers come or go meanwhile, so that it describes one moment.
func takeCensus(dir registry) (census, error) {
	for {
		before, err := dir.list()
		if err != nil {
			return nil, err
		}
		c := census{}
		for _, s := range before {
			c[s.Name], _ = s.version()
		}
		if after, err := dir.list(); err != nil || slices.Equal(before, after) {
			return c, err
		}
	}
}

func (c census) versions() (counts map[string]int, answering int) {
	counts = map[string]int{}
	for _, version := range c {
		if version != "" {
			counts[version]++
			answering++
		}
	}
	return counts, answering
}

// probe publishes each change in a server's health, and prints how many answer.
func probe(ctx context.Context, dir registry, url string, out io.Writer) error {
	c, err := client.Connect(url, "default")
	if err != nil {
		return err
	}
	defer c.Close()
	var last census
	for tick := time.Tick(50 * time.Millisecond); ctx.Err() == nil; <-tick {
		now, err := takeCensus(dir)
		if err != nil {
			return err
		}
		if maps.Equal(now, last) {
			continue
		}
		counts, answering := now.versions()
		fmt.Fprintf(out, "%d answer: %v\n", answering, counts)
		if _, err := c.Publish(ctx, changes(last, now)...); err != nil {
			return err
		}
		last = now
	}
	return nil
}

func changes(last, now census) (reports []events.Event) {
	for name, version := range now {
		if was, known := last[name]; !known || was != version {
			reports = append(reports, &events.Machine{Meta: events.Meta{Source: "probe"}, Name: name, Ready: version != ""})
		}
	}
	return reports
}
