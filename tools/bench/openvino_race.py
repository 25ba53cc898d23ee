"""OpenVINO GenAI's continuous batching on a GGUF file. It runs in OpenVINO's own environment, without jostle.

Usage: openvino_race.py FILE THREADS SECONDS
It reads [[prompt tokens, reply length], ...] and prints the output tokens a second.
SIGALRM ends it if the timed work takes longer than SECONDS.
"""

import json
import signal
import sys
import time

import numpy as np
import openvino
import openvino_genai


def _main(path: str, threads: str, seconds: str) -> None:
    prompts = json.load(sys.stdin)
    scheduler = openvino_genai.SchedulerConfig()
    scheduler.enable_prefix_caching = True
    properties = {"INFERENCE_NUM_THREADS": int(threads)}
    pipeline = openvino_genai.ContinuousBatchingPipeline(path, scheduler, "CPU", properties)

    def generate(prompts: list[tuple[list[int], int]]) -> int:
        inputs = [openvino.Tensor(np.array([tokens], np.int64)) for tokens, _ in prompts]
        configs = [openvino_genai.GenerationConfig(max_new_tokens=length, ignore_eos=True) for _, length in prompts]
        return sum(len(result.m_generation_ids[0]) for result in pipeline.generate(inputs, configs))

    generate([(prompts[0][0][:8], 4)])  # compiles its kernels, and brings the weights into memory
    signal.alarm(int(seconds))
    start = time.perf_counter()
    tokens = generate(prompts)
    print(tokens / (time.perf_counter() - start))


if __name__ == "__main__":
    _main(*sys.argv[1:])
