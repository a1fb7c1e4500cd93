package main

import _ "github.com/go-redis/cache/v9"
import _ "github.com/redis/rueidis/rueidisaside"

func cacheCases() []Case { return nil }
