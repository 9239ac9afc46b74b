package main

import (
	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/cmd/foldout/internal/schema"
)

func init() { verbs = append(verbs, schemaCommand) }

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use: "schema", Args: takes(),
		Short: "Print the JSON Schema of specs, events and commands",
		Long: `Schema prints a JSON Schema for one spec, event or command, or a list of them. Each kind is also
under $defs. For an editor, save it and begin each YAML document with

  # yaml-language-server: $schema=foldout.schema.json`,
		Example: `  foldout schema > foldout.schema.json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(schema.JSON)
			return err
		},
	}
}
