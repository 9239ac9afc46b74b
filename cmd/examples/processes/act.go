package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"time"
)

// act is safe to repeat, since a command may come twice.
func act(dir registry, kind, name string) error {
	switch kind {
	case "CreateMachine":
		return create(dir, name)
	case "DeleteMachine":
		return remove(dir, name)
	}
	return fmt.Errorf("this example cannot carry out %q; %w", kind, errNoEffect)
}

// create returns once the server answers, because success tells foldout that it is ready.
func create(dir registry, name string) error {
	answers := func() bool {
		s, err := dir.get(name)
		if err == nil {
			_, err = s.version()
		}
		return err == nil
	}
	if answers() {
		return nil
	}
	process := exec.Command(os.Args[0], "serve", string(dir)) // it inherits the command's variables
	if err := process.Start(); err != nil {
		return fmt.Errorf("%w; %w", err, errNoEffect)
	}
	exited := make(chan error, 1)
	go func() { exited <- process.Wait() }()
	for tick := time.Tick(10 * time.Millisecond); !answers(); {
		select {
		case <-tick:
		case err := <-exited:
			return fmt.Errorf("the server ended with %w: is %s a writable folder? %w", err, dir, errNoEffect)
		}
	}
	return nil
}

func remove(dir registry, name string) error {
	s, err := dir.get(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = s.quit()
	}
	if err != nil {
		return err
	}
	return os.Remove(dir.path(name))
}
