module clients

go 1.19

require tabwire v0.0.0

replace tabwire => ../../../sdk/go
