// Command processes is a fleet whose machines are HTTP servers on this host.
//
//	processes act DIR     carries out one command, for `foldout work --exec`
//	processes probe DIR   reports the servers' health to the daemon at $NATS_URL
//	processes serve DIR   is one server; act starts it
//
// DIR holds a file for each server.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
)

// exitNoEffect tells the worker that nothing was changed.
const exitNoEffect = 75

var errNoEffect = errors.New("nothing was changed")

func main() {
	err := run(os.Args[1:])
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, err)
	if errors.Is(err, errNoEffect) {
		os.Exit(exitNoEffect)
	}
	os.Exit(1)
}

func run(args []string) error {
	if len(args) == 2 {
		switch dir := registry(args[1]); args[0] {
		case "act":
			return act(dir, os.Getenv("FOLDOUT_KIND"), os.Getenv("FOLDOUT_MACHINE"))
		case "probe":
			return probe(context.Background(), dir, os.Getenv("NATS_URL"), os.Stdout)
		case "serve":
			return serve(dir, os.Getenv("FOLDOUT_MACHINE"), os.Getenv("FOLDOUT_TEMPLATE_VERSION"))
		}
	}
	return fmt.Errorf("usage: processes act|probe|serve DIR; %w", errNoEffect)
}
