package client

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/rediskit/rediskit/internal/engine"
)

// Open connects to the server that rawURL names, and checks that it answers
// before ctx ends. The Client owns its connection: Close it. Its calls end at
// their context's deadline, even while they wait for a reply.
//
//	redis://user:password@host:6379/0     one server; rediss:// for TLS
//	unix://user:password@/path/to/socket?db=0
//	redis://:password@host1:6379?addr=host2:6379          Cluster
//	redis://:password@host:6379?cluster=true              Cluster, by one address
//	redis://:password@host1:26379?master_name=main&addr=host2:26379   Sentinel
//
// With Sentinel, the user and password before the @ are for the sentinels, and
// the parameters username and password are for the master. All other parameters
// are go-redis's, such as pool_size and read_timeout. No error holds a password.
func Open(ctx context.Context, rawURL string) (*Client, error) {
	rdb, address, err := fromURL(strings.TrimSpace(rawURL))
	if err != nil {
		return nil, &Error{Op: "Open", Err: err}
	}
	// go-redis does not notice a cancellation while it reads.
	stop := context.AfterFunc(ctx, func() { _ = rdb.Close() })
	err = rdb.Ping(ctx).Err()
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = rdb.Close()
		return nil, &Error{Op: "Open", Err: fmt.Errorf("%s: %w", address, err)}
	}
	return (*Client)(engine.NewClient(engine.NewOwnedConn(rdb), nameError)), nil
}

// fromURL makes the go-redis client, and returns an address that is safe to print.
func fromURL(rawURL string) (redis.UniversalClient, string, error) {
	scheme, _, _ := strings.Cut(strings.ToLower(rawURL), ":/")
	if scheme != "redis" && scheme != "rediss" && scheme != "unix" {
		return nil, "", engine.Invalid("the URL must start with redis://, rediss:// or unix://, as in redis://host:6379")
	}
	// The parser's errors quote the URL. A password with a stray /, ? or # parses,
	// but leaves pieces of itself in the host, path or query.
	u, err := url.Parse(rawURL)
	if err != nil || strayAt(u) {
		return nil, "", engine.Invalid("the URL does not parse; percent-encode any of %%/?#@ and spaces in a password")
	}
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case err != nil:
		return nil, "", engine.Invalid("the URL's parameters do not parse; percent-encode their values")
	case u.Scheme != "unix" && u.Host == "" && u.Path != "" && !strings.Contains(rawURL, "://"):
		return nil, "", engine.Invalid("the URL needs two slashes after its scheme")
	case lacksColon(u.User) && !query.Has("password"):
		// go-redis would take the password for a user, and not log in at all.
		return nil, "", engine.Invalid("the URL has no colon before its @: write redis://:password@host, or redis://user:password@host")
	}

	cluster := query.Has("addr")
	if query.Has("cluster") {
		if cluster, err = strconv.ParseBool(query.Get("cluster")); err != nil {
			return nil, "", engine.Invalid("the parameter cluster must be true or false")
		}
		query.Del("cluster")
		u.RawQuery = query.Encode()
	}
	rdb, err := connect(u.String(), query.Has("master_name"), cluster)
	switch {
	case err == nil:
		return rdb, u.Host + u.Path, nil
	case query.Has("password"): // a stray & would make part of it a parameter's name
		return nil, "", engine.Invalid("the URL has a bad parameter; percent-encode the password")
	}
	return nil, "", engine.Invalid("%w", err)
}

func lacksColon(user *url.Userinfo) bool {
	_, hasPassword := user.Password()
	return user.Username() != "" && !hasPassword
}

// strayAt reports an @ that cannot have been meant where the parser found it.
func strayAt(u *url.URL) bool {
	if strings.Contains(u.Fragment, "@") || u.Scheme == "unix" && u.Host != "" {
		return true
	}
	if u.Scheme != "unix" && strings.Contains(u.Path, "@") {
		return true
	}
	for parameter := range strings.SplitSeq(u.RawQuery, "&") {
		name, _, _ := strings.Cut(parameter, "=")
		if strings.Contains(parameter, "@") && name != "password" && name != "username" && name != "client_name" {
			return true
		}
	}
	return false
}

func connect(rawURL string, sentinel, cluster bool) (redis.UniversalClient, error) {
	switch {
	case sentinel:
		o, err := redis.ParseFailoverURL(rawURL)
		if err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled = true
		o.Dialer = engine.CheckableDialer(o.TLSConfig, o.DialTimeout)
		return redis.NewFailoverClient(o), nil
	case cluster:
		o, err := redis.ParseClusterURL(rawURL)
		if err != nil {
			return nil, err
		}
		o.ContextTimeoutEnabled = true
		o.Dialer = engine.CheckableDialer(o.TLSConfig, o.DialTimeout)
		return redis.NewClusterClient(o), nil
	}
	o, err := redis.ParseURL(rawURL)
	if err != nil {
		return nil, err
	}
	o.ContextTimeoutEnabled = true
	o.Dialer = engine.CheckableDialer(o.TLSConfig, o.DialTimeout)
	return redis.NewClient(o), nil
}
