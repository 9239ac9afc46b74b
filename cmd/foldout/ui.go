package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/semaphore"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/adapters/query"
	"github.com/foldout-dev/foldout/adapters/web"
)

func init() { verbs = append(verbs, uiCommand) }

func uiCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "ui", GroupID: groupAsk, Args: takes(),
		Short: "Serve the console, to read only",
		Long: `Ui serves the console for a daemon, a data folder, an incident file or a recording, until it is
interrupted. It only reads, and holds a data folder only while it answers a question.`,
		Example: `  foldout ui                          the daemon on this machine, live
  foldout ui -f trace.jsonl.gz        a recording or an incident file
  foldout ui --data ./data --http 127.0.0.1:8080`,
	}
	t, listener := targetFlags(cmd), listenerFlags(cmd, "127.0.0.1:0", "`HOST:PORT` to serve on; port 0 picks a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		serve := func(ctx context.Context, answerer query.Answerer) error {
			// A wrong address or folder is better reported here than on the page.
			if err := answerer(ctx, query.Request{Verb: "status", Brief: true}, io.Discard); err != nil {
				return err
			}
			server, err := listener.listen(cmd)
			if err != nil {
				return err
			}
			server.Mount(web.Site{Fleets: []web.Fleet{{Name: t.fleet, Ask: answerer}}})
			newScreen(cmd.OutOrStdout()).printf("The console is at %s", server.URL())
			<-ctx.Done()
			return server.Close()
		}
		if info, err := os.Stat(t.data); err == nil && info.IsDir() {
			return serve(cmd.Context(), t.reopeningAnswerer(cmd))
		}
		return t.withAnswerer(cmd, serve)
	}
	return cmd
}

// reopeningAnswerer opens a data folder for each question, so that other commands
// and a daemon can have it in between. Once a daemon has it, that is asked.
func (t *target) reopeningAnswerer(cmd *cobra.Command) query.Answerer {
	turn := semaphore.NewWeighted(1)
	return func(ctx context.Context, req query.Request, w io.Writer) error {
		if err := turn.Acquire(ctx, 1); err != nil {
			return err
		}
		var answer bytes.Buffer // a slow reader must not keep the folder
		reached := false
		err := t.withAnswerer(cmd, func(_ context.Context, answerer query.Answerer) error {
			reached = true
			return answerer(ctx, req, &answer)
		})
		turn.Release(1)
		if !reached { // as while a daemon starts or stops, which is no fault of the question
			return fmt.Errorf("%w, and the folder cannot be read: %w", client.ErrNoEngine, err)
		}
		if err == nil {
			_, err = answer.WriteTo(w)
		}
		return err
	}
}
