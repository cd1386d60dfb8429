# For a cluster whose nodes only pretend to run pods, such as KWOK's.
runsContainers: false
