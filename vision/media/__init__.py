"""Pictures, frames and packets in, clips out: all decoding and encoding."""
