package main

import (
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

func manCommand() *cobra.Command {
	return &cobra.Command{
		Use: "man FOLDER", Short: "Write the man pages", Args: cobra.ExactArgs(1), Hidden: true,
		RunE: func(command *cobra.Command, arguments []string) error {
			err := os.MkdirAll(arguments[0], 0o750)
			if err == nil {
				err = doc.GenManTree(
					command.Root(),
					&doc.GenManHeader{Section: "1", Source: "condor-balancer " + release()},
					arguments[0],
				)
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
