package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"condor-balancer/internal/classad"
	"condor-balancer/internal/view/admin"
)

func (a *app) evalCommand() *cobra.Command {
	var my, target string
	var newSyntax bool
	command := &cobra.Command{
		Use:   "eval [--my FILE] [--target FILE] [--new-syntax] -- EXPR",
		Short: "Evaluate a ClassAd expression",
		Args:  cobra.ExactArgs(1),
		RunE: does(func(_ context.Context, arguments []string) error {
			syntax := classad.OldSyntax
			if newSyntax {
				syntax = classad.NewSyntax
			}
			e, err := classad.Parse(arguments[0], syntax)
			if err != nil {
				return fmt.Errorf("the expression does not parse: %w", err)
			}
			c := classad.Context{Now: time.Now()}
			c.My, err = firstAd(my)
			if err != nil {
				return err
			}
			c.Target, err = firstAd(target)
			if err != nil {
				return err
			}
			value := c.Eval(e)
			return a.print(admin.Value{Value: value.String(), Type: value.Kind().String()})
		}),
	}
	command.Flags().StringVar(&my, "my", "", "evaluate in the first ad of this `FILE`")
	command.Flags().StringVar(&target, "target", "", "evaluate against the first ad of this `FILE`")
	command.Flags().BoolVar(&newSyntax, "new-syntax", false, "read strings with C escapes")
	return command
}

// firstAd returns an empty ad for no file, or for one without ads.
func firstAd(path string) (ad *classad.Ad, err error) {
	if path == "" {
		return ad, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	ad, err = classad.NewReader(file, path).Next()
	if errors.Is(err, io.EOF) {
		return classad.NewAd(), nil
	}
	return ad, err
}
