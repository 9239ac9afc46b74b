package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A server is what the registry knows of one process.
type server struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	PID  int    `json:"pid"`
}

// serve answers until it is asked to quit. Its paths hold its name, so that a
// server which inherits a dead one's port is not taken for that one.
func serve(dir registry, name, version string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	root := "/" + url.PathEscape(name)
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+root+"/healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, version) })
	mux.HandleFunc("POST "+root+"/quit", func(http.ResponseWriter, *http.Request) { os.Exit(0) })
	if err := dir.add(server{name, "http://" + listener.Addr().String() + root, os.Getpid()}); err != nil {
		return err
	}
	return http.Serve(listener, mux)
}

var caller = &http.Client{Timeout: 5 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

// version is the health probe.
func (s server) version() (string, error) {
	response, err := caller.Get(s.URL + "/healthz")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", errors.New(response.Status)
	}
	version, err := io.ReadAll(io.LimitReader(response.Body, 256))
	return string(version), err
}

// quit fails only for a server that hangs. One that obeys, or is dead, drops the connection.
func (s server) quit() error {
	response, err := caller.Post(s.URL+"/quit", "", nil)
	switch {
	case err == nil:
		return response.Body.Close()
	case os.IsTimeout(err):
		return fmt.Errorf("process %d does not answer: %w", s.PID, err)
	}
	return nil
}

// A registry is a folder with a file for each server.
type registry string

func (r registry) path(name string) string {
	return filepath.Join(string(r), url.PathEscape(name)+".json")
}

func (r registry) add(s server) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	draft := r.path(s.Name) + ".new"
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, r.path(s.Name))
}

func (r registry) get(name string) (s server, err error) {
	data, err := os.ReadFile(r.path(name))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	return s, err
}

func (r registry) list() (servers []server, err error) {
	files, err := os.ReadDir(string(r))
	for _, file := range files {
		name, _ := url.PathUnescape(strings.TrimSuffix(file.Name(), ".json"))
		if s, err := r.get(name); err == nil { // or it is a draft, or was just removed
			servers = append(servers, s)
		}
	}
	return servers, err
}
