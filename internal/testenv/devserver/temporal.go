package devserver

import "context"

// Temporal returns the server at TEMPORAL_ADDRESS, else Temporal's development
// server, from PATH or from conda-forge.
func Temporal(ctx context.Context) (*Server, error) {
	return givenOrStarted(ctx, "TEMPORAL_ADDRESS", func(ctx context.Context) (*Process, error) {
		path, err := FindProgram(ctx, "temporal")
		if err != nil {
			return nil, err
		}
		return startProcess(ctx, program{
			setUp: func(_, port string) ([]string, error) {
				return []string{path, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port}, nil
			},
			ready: logs("Server:"),
		})
	})
}
