package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"

	"github.com/rediskit/rediskit/client"
	"github.com/rediskit/rediskit/pipeline"
)

// stampedeVariable holds a server's address, and makes this program one process of a stampede.
const stampedeVariable = "REDISKIT_STAMPEDE"

func init() {
	if addr := os.Getenv(stampedeVariable); addr != "" {
		stampede(addr)
		os.Exit(0)
	}
}

// stampedeCase counts the loads when 1,000 callers in four processes miss one key.
func stampedeCase() Case {
	const loads = "loads"
	return Case{
		Name: "cache/stampede", Items: 1, Rounds: 3,
		Targets: []Target{{Metric: loads, Peers: "go-redis/cache", Limit: 1}, {Metric: loads, Peers: "rueidisaside", Limit: 1}},
		Sides: func(s *Site) []Side {
			var inputs []io.Writer
			var outputs []io.Reader
			for range 4 {
				process := exec.Command(must(os.Executable()))
				process.Env = append(os.Environ(), stampedeVariable+"="+s.servers[0].Addr)
				process.Stderr = os.Stderr
				input := must(process.StdinPipe())
				inputs = append(inputs, input)
				outputs = append(outputs, bufio.NewReader(must(process.StdoutPipe())))
				check(process.Start())
				s.closers = append(s.closers, func() { _, _ = input.Close(), process.Wait() })
			}
			id := 0
			return each([]string{"rediskit", "go-redis/cache", "rueidisaside"}, func(library string) Side {
				var answered int
				return Side{Name: library, Result: func() any { return answered }, Run: func(m Metrics) {
					id++
					answered = 0
					for _, input := range inputs {
						must(fmt.Fprintln(input, library, id))
					}
					for _, output := range outputs {
						var right, loaded int
						must(fmt.Fscanln(output, &right, &loaded))
						answered += right
						m[loads] += float64(loaded)
					}
				}}
			})
		},
	}
}

// stampede reads a library and an id from each line of its input, and has 250 callers get that
// row, which takes 50 ms to load. It prints how many got it, and the number of loads.
func stampede(addr string) {
	var loads atomic.Int64
	slow := rowKind[string]{
		row: func(id int) string {
			loads.Add(1)
			time.Sleep(50 * time.Millisecond)
			return fmt.Sprint(id)
		},
		encode: func(row *string) (string, error) { return *row, nil },
		decode: func(data string) (string, error) { return data, nil },
	}
	rdb := redis.NewClient(&redis.Options{Addr: addr})
	aside := rueidisaside.ClientOption{ClientOption: rueidis.ClientOption{InitAddress: []string{addr}, ForceSingleClient: true}}
	libraries := map[string]func(id int) string{
		"rediskit":       getter(slow.ours(pipeline.Auto(client.New(rdb)))),
		"go-redis/cache": slow.goRedisCache(rdb),
		"rueidisaside":   slow.rueidisAside(must(rueidisaside.NewClient(aside))),
	}
	for {
		var library string
		var id int
		if _, err := fmt.Scanln(&library, &id); err != nil {
			return
		}
		var right atomic.Int64
		var callers sync.WaitGroup
		for range 250 {
			callers.Go(func() {
				if libraries[library](id) == fmt.Sprint(id) {
					right.Add(1)
				}
			})
		}
		callers.Wait()
		fmt.Println(right.Load(), loads.Swap(0))
	}
}
