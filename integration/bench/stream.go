package main

import _ "github.com/ThreeDotsLabs/watermill-redisstream/pkg/redisstream"
import _ "github.com/ThreeDotsLabs/watermill/message"

func streamCases() []Case { return nil }
