package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/foldout-dev/foldout/adapters/client"
	"github.com/foldout-dev/foldout/events"
)

func ExampleClient_Publish() {
	c, err := client.Connect(os.Getenv("NATS_URL"), "default")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	seq, err := c.Publish(context.Background(), &events.Machine{Name: "bastion", Ready: true})
	fmt.Println(seq > 0, err)
	// Output: true <nil>
}

func ExampleClient_Subscribe() {
	c, err := client.Connect(os.Getenv("NATS_URL"), "default")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	ctx, stop := context.WithCancel(context.Background())
	err = c.Subscribe(ctx, events.DefaultExecutor, func(ctx context.Context, cmd *events.Command) error {
		defer stop() // a real worker goes on
		fmt.Println(cmd.Kind, cmd.Deployment, cmd.Template["version"])
		return c.Report(ctx, cmd, events.Done, "")
	})
	fmt.Println(err)
	// Output:
	// CreateSet workers v1.34.0
	// <nil>
}

func ExampleClient_Inspect() {
	c, err := client.Connect(os.Getenv("NATS_URL"), "default")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	ctx := context.Background()
	_, err = c.Publish(ctx,
		&events.Pool{Name: "edge", Target: "v2", Control: events.Control{Executor: "edge"}},
		&events.Node{Name: "edge-1", Pool: "edge", Running: "v1"})
	if err != nil {
		log.Print(err)
		return
	}
	view, err := c.Inspect(ctx, "edge-1", "edge")
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(view.Node.Running, view.Command.Kind, view.Pool.Slots.Room())
	// Output: v1 UpdateMachine 0
}
