from masm_ray.cli import main

main()
