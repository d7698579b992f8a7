# Super-NaturalInstructions in its official setting: the definition and two positive examples.
# task.only=PATH/test_tasks.txt keeps to the test tasks.
protocol: superni
folder: data/superni
